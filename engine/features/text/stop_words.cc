// Articles, pronouns, conjunctions, the plainest prepositions, and auxiliary verbs. Negations are
// not among them: "not good" must stay apart from "good".
#include "engine/features/text/language.h"

namespace fitd {

std::string_view StopWordsOf(std::string_view language) {
  static constexpr std::pair<std::string_view, std::string_view> kLists[] = {
      {"danish",
       "en et den det de denne dette disse jeg du han hun vi i mig dig ham hende os jer dem sig "
       "min mit mine din dit dine sin sit sine hans hendes vores jeres deres man som der hvad hvem "
       "hvor hvilken og eller men at hvis når da fordi end så også af på til fra med om for over "
       "under ved efter mod hos er var være været har havde have haft bliver blev blive skal "
       "skulle vil ville kan kunne her"},
      {"dutch",
       "de het een deze die dit dat ik jij je u hij zij ze wij we jullie mij me jou hem haar ons "
       "hen hun zich mijn jouw uw zijn onze men wie wat welke waar hoe en of maar want als omdat "
       "dan toen dus ook van in op aan met voor naar bij uit om over door tot te ben bent is was "
       "waren geweest heb hebt heeft hebben had hadden word wordt worden werd zal zullen zou kan "
       "kunnen er hier daar"},
      {"english",
       "a an the this that these those each some any such both i me my mine myself you your yours "
       "yourself yourselves he him his himself she her hers herself it its itself we us our ours "
       "ourselves they them their theirs themselves who whom whose which what when where why how "
       "and or but so if because as than then while also of in on at to from by with for about "
       "into onto through during between am is are was were be been being have has had having do "
       "does did doing will would shall should can could may might here there i'm i've i'll i'd "
       "you're you've you'll you'd he's he'll he'd she's she'll she'd it's we're we've we'll we'd "
       "they're they've they'll they'd that's there's here's what's who's let's"},
      {"finnish",
       "minä sinä hän me te he se ne tämä tuo nämä nuo minun sinun hänen meidän teidän heidän sen "
       "niiden tämän sitä tätä siinä siitä joka jotka jonka mikä mitä kuka ja tai vai mutta että "
       "jos kun koska kuin niin myös sekä kanssa mukaan olla olen olet on olemme olette ovat oli "
       "olivat ollut olisi"},
      {"french",
       "le la les un une des du de au aux ce cet cette ces je tu il elle on nous vous ils elles me "
       "te se moi toi lui eux leur leurs y en mon ma mes ton ta tes son sa ses notre nos votre vos "
       "qui que quoi dont où quel quelle et ou mais donc car si comme quand aussi à dans sur par "
       "pour avec chez vers entre être suis es est sommes êtes sont était étaient sera serait "
       "avoir ai as a avons avez ont avait avaient eu ici là l' d' j' m' t' s' c' qu' lorsqu' "
       "puisqu' jusqu'"},
      {"german",
       "der die das des dem den ein eine einer eines einem einen dieser diese dieses diesem diesen "
       "ich du er sie es wir ihr mich dich sich uns euch mir dir ihm ihn ihnen mein meine dein "
       "deine sein seine ihre unser unsere euer man wer was wo wie welche und oder aber denn dass "
       "wenn weil als ob so auch dann in im ins an am auf aus bei beim mit nach von vom zu zum zur "
       "für um über durch bin bist ist sind seid war waren gewesen haben habe hast hat hatte "
       "hatten werden wird wurde wurden würde kann können hier da dort"},
      {"italian",
       "il lo la i gli le un uno una questo questa questi queste quello quella io tu lui lei noi "
       "voi loro mi ti si ci vi ne mio mia tuo tua suo sua nostro nostra vostro vostra che chi cui "
       "quale dove come quando e ed o ma se perché anche di a ad da in con su per tra fra del "
       "dello della dei degli delle al allo alla ai agli alle dal dalla dai nel nella nei nelle "
       "sul sulla sui essere sono sei è siamo siete era erano avere ho hai ha abbiamo avete hanno "
       "aveva qui l' d' c' un' dell' all' dall' nell' sull' quest' quell'"},
      {"norwegian",
       "en ei et den det de denne dette disse jeg du han hun vi dere meg deg ham henne oss dem seg "
       "min mitt mine din ditt dine sin sitt sine hans hennes vår vårt deres man som hva hvem hvor "
       "hvilken og eller men at hvis når da fordi enn så også å i av på til fra med om for over "
       "under ved etter mot hos er var være vært har hadde ha hatt blir ble bli skal skulle vil "
       "ville kan kunne her der"},
      {"portuguese",
       "o a os as um uma uns umas este esta estes estas esse essa isso isto aquele aquela eu tu "
       "ele ela nós eles elas você vocês me te se lhe lhes meu minha teu tua seu sua seus suas "
       "nosso nossa que quem qual onde como quando e ou mas porque também de em por para com entre "
       "sobre até do da dos das no na nos nas ao aos à às pelo pela num numa ser sou é somos são "
       "era eram foi foram estar estou está estão estava ter tenho tem têm tinha há aqui"},
      {"russian",
       "я ты он она оно мы вы они меня тебя его её ее нас вас их мне тебе ему ей нам вам им себя "
       "мой моя твой наш ваш свой этот эта это эти тот та то те кто что какой который где как "
       "когда и а но или если чтобы потому чем так также тоже же бы ли в во на с со к ко у о об от "
       "до из за по для при над под через быть был была было были есть будет здесь там"},
      {"spanish",
       "el la los las lo un una unos unas este esta estos estas esto ese esa eso yo tú él ella "
       "nosotros vosotros ellos ellas usted ustedes me te se nos os le les mi mis tu tus su sus "
       "nuestro nuestra que qué quien cual donde como cuando y e o u pero si porque también a al "
       "de del en con por para entre sobre desde hasta ser soy eres es somos son era eran fue "
       "fueron estar estoy está están estaba haber he has ha hemos han había hay aquí"},
      {"swedish",
       "en ett den det de denna detta dessa jag du han hon vi ni mig dig honom henne oss er dem "
       "sig min mitt mina din ditt dina sin sitt sina hans hennes vår vårt deras man som vad vem "
       "var vilken hur och eller men att om när då eftersom än så också i av på till från med för "
       "över under vid efter mot hos är vara varit har hade ha haft blir blev bli ska skulle kan "
       "kunde här där"},
  };
  for (const auto& [name, words] : kLists) {
    if (name == language) return words;
  }
  return {};
}

}  // namespace fitd
